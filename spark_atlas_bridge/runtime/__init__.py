"""What runs beside a driver: the jar, `attach`, the worker process and the spool."""

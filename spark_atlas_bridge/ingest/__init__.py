"""Events on their way into the store, from a job, the spool, a script or an import alike."""

"""`attach(spark)`: the listener, added to a running PySpark session."""

from __future__ import annotations

import atexit
import json
import os
import sys
import time
import warnings
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any

from spark_atlas_bridge import settings as known
from spark_atlas_bridge.errors import UsageError
from spark_atlas_bridge.runtime.jar import build_jar
from spark_atlas_bridge.runtime.launch import LISTENER

_COUNTS = ("captured", "delivered", "skipped", "failed", "pending", "disagreements")
_POLL_SECONDS = 0.1
_JOB = f"{known.PREFIX}job"

Counts = dict[str, int]


class Attachment:
    """A handle on the listener. Leaving a `with` block detaches it.

    Each method returns the counts of the closing line, and `spooled` and `lost`: statements that no
    worker or collector stored. Once a statement could not be read, `unread` is there too. With a
    collector there is also `posted`: the statements that it has acknowledged.
    """

    def __init__(self, context: Any, listener: Any, ours: bool) -> None:
        self._context = context
        self._bus = context._jsc.sc().listenerBus()
        self._listener = listener
        self._ours = ours
        self._counts = dict.fromkeys((*_COUNTS, "spooled", "lost"), 0)
        if ours:
            # Plain Python would exit at once, and leave the JVM to be killed with its container.
            atexit.register(self._at_exit)

    def __enter__(self) -> Attachment:
        return self

    def __exit__(self, *_: object) -> None:
        self.detach()

    def status(self) -> Counts:
        """Counts every statement that has ended so far."""
        return self._ask("status", None)

    def flush(self, timeout: float | None = None) -> Counts:
        """Waits for delivery, by default for up to `flushTimeout`."""
        return self._ask("flush", timeout)

    def detach(self) -> Counts:
        """Flushes, and removes the listener unless it was there before `attach`."""
        if not self._ours:
            return self.flush()
        atexit.unregister(self._at_exit)
        return self._close(application_ended=False)

    def _ask(self, command: str, timeout: float | None) -> Counts:
        left = self._await_events(timeout)
        deadline = time.monotonic() + left / 1000
        answer = json.loads(self._listener.ask(command, left) or "{}")
        # A collector answers once it has the records, and delivers them afterwards.
        while command == "flush" and "posted" in answer and (answer["worker"] or {}).get("pending"):
            self._update(answer)
            if (left := int((deadline - time.monotonic() - _POLL_SECONDS) * 1000)) <= 0:
                break
            time.sleep(_POLL_SECONDS)
            answer = json.loads(self._listener.ask("status", left) or "{}")
        return self._update(answer)

    def _close(self, application_ended: bool) -> Counts:
        left = self._await_events(None)
        counts = self._update(json.loads(self._listener.close(application_ended, left) or "{}"))
        if self._context._jsc is not None:
            self._bus.removeListener(self._listener)
        return counts

    def _at_exit(self) -> None:
        with suppress(Exception):  # the JVM may be gone, and the job's exit must stay clean
            self._close(application_ended=True)

    def _await_events(self, timeout: float | None) -> int:
        """Spark hands over events in the background. Returns the milliseconds that are left."""
        allowed = self._listener.flushTimeoutMillis() if timeout is None else int(timeout * 1000)
        start = time.monotonic()
        if self._listener.isCapturing():
            from py4j.protocol import Py4JJavaError

            with suppress(Py4JJavaError):  # a stream may never leave the bus empty
                self._bus.waitUntilEmpty(allowed // 2)
        return max(allowed - int((time.monotonic() - start) * 1000), 0)

    def _update(self, answer: Mapping[str, Any]) -> Counts:
        counts = {**answer, **(answer.get("worker") or {})}
        self._counts = {name: counts.get(name, last) for name, last in self._counts.items()}
        if counts.get("unread"):
            self._counts["unread"] = counts["unread"]
        if "posted" in counts:
            self._counts["posted"] = counts["posted"]
        # What the collector has not taken yet must not pass for delivered.
        return self._counts | {"pending": self._counts["pending"] + counts.get("unposted", 0)}


def attach(spark: Any, **settings: object) -> Attachment:
    """Records the lineage of what `spark` runs from now on.

    `settings` are the `spark.atlas.` settings, such as `url=` and `flush_timeout=`. They win over
    the session's and the environment's, and are not shown in Spark's UI.
    """
    context = _context(spark)
    given = _checked(settings)
    for listener in context._jsc.sc().listenerBus().listeners():
        if listener.getClass().getName() == LISTENER and listener.isCapturing():
            if given:
                ignored = ", ".join(settings)
                warnings.warn(
                    f"A listener is running already, so {ignored} is ignored.", stacklevel=2
                )
            return Attachment(context, listener, ours=False)

    conf = context._jsc.getConf()  # a copy
    for key, value in {**_ambient(spark), **given}.items():
        conf.set(key, value)
    if _JOB in given:  # the listener follows the session's setting only once that changes
        conf.set("spark.sparkatlasbridge.overriddenJob", spark.conf.get(_JOB, ""))
    listener = _new_listener(context._gateway, conf)
    context._jsc.sc().addSparkListener(listener)
    return Attachment(context, listener, ours=True)


def _context(spark: Any) -> Any:
    if any(".sql.connect." in kind.__module__ for kind in type(spark).__mro__):
        raise UsageError(
            "A Spark Connect client has no driver to attach to. Start the server with "
            f'--jars "$(spark-atlas-bridge jar)" --conf spark.extraListeners={LISTENER}.'
        )
    context = getattr(spark, "sparkContext", None)
    if getattr(context, "_jsc", None) is None:
        raise UsageError("attach needs a running SparkSession: SparkSession.builder.getOrCreate().")
    return context


def _checked(settings: Mapping[str, object]) -> dict[str, str]:
    """A mistake in code is raised at once, where one in a site's settings is only a warning."""
    texts = {
        key: ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
        for key, value in settings.items()
        if value is not None
    }
    known.load(texts, {})
    return {known.PREFIX + spec.key: texts[key] for key in texts if (spec := known.find(key))}


def _ambient(spark: Any) -> dict[str, str]:
    """The JVM does not see what was set on the session or in `os.environ` after it started."""
    found = {f"{known.PREFIX}python": sys.executable}
    for spec in known.SPECS:
        key = known.PREFIX + spec.key
        if value := spark.conf.get(key, None) or os.environ.get(spec.variable):
            found[key] = value
    return found


def _new_listener(gateway: Any, conf: Any) -> Any:
    arguments = _array(gateway, gateway.jvm.java.lang.Object, conf)
    return _listener_class(gateway).getConstructors()[0].newInstance(arguments)


@cache
def _listener_class(gateway: Any) -> Any:
    """Loaded once, and from the job's jars if they have it: py4j knows a class only by its name."""
    java = gateway.jvm.java
    urls = _array(gateway, java.net.URL, java.net.URI(build_jar().as_uri()).toURL())
    parent = java.lang.Thread.currentThread().getContextClassLoader()
    return java.net.URLClassLoader(urls, parent).loadClass(LISTENER)


def _array(gateway: Any, kind: Any, item: Any) -> Any:
    array = gateway.new_array(kind, 1)
    array[0] = item
    return array

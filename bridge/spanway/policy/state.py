"""What replicas must agree on: how often each caller has called, and which approvals are used up."""

import asyncio
import contextlib
import logging
import math
import secrets
import time
from collections.abc import AsyncIterator
from functools import cache, cached_property
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from spanway import redaction
from spanway.errors import CallError, ConfigError

if TYPE_CHECKING:
    from limits import RateLimitItem
    from limits.strategies import RateLimiter

log = logging.getLogger(__name__)

PATIENCE = 2.0
"""Seconds that Redis has to answer."""
REST = 2.0
"""Seconds for which rate limits leave Redis alone after it failed, so that an outage does not slow every call."""


def check_rate(text: str) -> str:
    _parse_rate(text)
    return text


def check_state_url(url: str) -> str:
    if urlsplit(url).scheme not in ("redis", "rediss"):
        raise ValueError("state is the URL of a Redis server, such as redis://cache:6379, or rediss:// for TLS")
    redaction.remember_url(url)
    return url


@cache
def _parse_rate(text: str) -> "RateLimitItem":
    from limits import parse_many

    with contextlib.suppress(ValueError):
        (rate,) = parse_many(text)
        if rate.amount > 0:
            return rate
    raise ValueError("A rate is a number of calls in a second, minute, hour or day, such as 60/minute")


class State:
    """Kept in Redis if there is a URL, and else in this process."""

    def __init__(self, url: str | None) -> None:
        self._local = _Local()
        self._shared = _Shared(url) if url else None
        self.epoch = "" if url else secrets.token_hex(16)
        """Seal this into an approval, so that it cannot outlive the memory of having been used."""

    async def take(self, key: str, rate: str) -> None:
        """Count a call against `rate`, or raise CallError. While Redis is down, each replica counts by itself."""
        free_at = await self._take(key, _parse_rate(rate))
        if free_at is not None:
            seconds = max(math.ceil(free_at - time.time()), 1)
            message = f"The limit of {rate} is used up."
            raise CallError("rate_limited", message, f"Try again in {seconds} s.", retry_after=seconds)

    async def use_once(self, nonce: str, seconds: float) -> bool:
        """True the first time within `seconds`. Raises CallError while Redis is down."""
        if self._shared is None:
            return self._local.use_once(nonce, seconds)
        try:
            return await self._shared.use_once(nonce, seconds)
        except _DownError:
            message = "The write was not sent, because its approval cannot be checked while the shared state is down."
            raise CallError("unavailable", message, "Try again later.") from None

    async def ready(self) -> bool:
        return self._shared is None or await self._shared.ready()

    async def aclose(self) -> None:
        if self._shared:
            await self._shared.aclose()

    async def _take(self, key: str, rate: "RateLimitItem") -> float | None:
        """None if the call may go ahead, else the time from which one may."""
        if self._shared and not self._shared.resting():
            with contextlib.suppress(_DownError):
                return await self._shared.take(key, rate)
        return self._local.take(key, rate)


class _Local:
    def __init__(self) -> None:
        self._used_until: dict[str, float] = {}

    @cached_property
    def _limiter(self) -> "RateLimiter":
        # Not the asyncio storage, which visits a thread for every caller it knows on every call.
        from limits.storage import MemoryStorage
        from limits.strategies import MovingWindowRateLimiter

        return MovingWindowRateLimiter(MemoryStorage())

    def take(self, key: str, rate: "RateLimitItem") -> float | None:
        return None if self._limiter.hit(rate, key) else self._limiter.get_window_stats(rate, key).reset_time

    def use_once(self, nonce: str, seconds: float) -> bool:
        now, used_until = time.time(), self._used_until
        while used_until and used_until[oldest := next(iter(used_until))] < now:
            del used_until[oldest]
        if nonce in used_until:
            return False
        used_until[nonce] = now + seconds
        return True


class _DownError(Exception):
    pass


class _Shared:
    def __init__(self, url: str) -> None:
        try:
            from redis.asyncio import BlockingConnectionPool, Redis
            from redis.asyncio.retry import Retry
            from redis.backoff import NoBackoff
        except ImportError:
            hint = "Install it with: pip install 'spanway[redis]'"
            raise ConfigError("state needs the Redis client.", hint, at=("state",)) from None
        from limits.aio.storage import RedisStorage
        from limits.aio.strategies import MovingWindowRateLimiter

        try:
            # The one retry replaces a connection that a restart of Redis has left dead.
            pool = BlockingConnectionPool.from_url(url, max_connections=32, retry=Retry(NoBackoff(), 1))
            pool.connection_class(**pool.connection_kwargs)  # No I/O: this finds an unknown option in the URL.
        except (ValueError, TypeError):
            hint = "Write it as redis://:PASSWORD@HOST:PORT/NUMBER."
            raise ConfigError("state is not a valid Redis URL.", hint, at=("state",)) from None
        self._redis = Redis.from_pool(pool)
        storage = RedisStorage("async+redis://", implementation="redispy", key_prefix="spanway", connection_pool=pool)  # type: ignore[arg-type]
        self._limiter = MovingWindowRateLimiter(storage)
        self._failed_at: float | None = None

    def resting(self) -> bool:
        if self._failed_at is None:
            return False
        if time.monotonic() < self._failed_at + REST:
            return True
        self._failed_at = time.monotonic()  # This call finds out whether Redis is back; the others need not wait.
        return False

    async def take(self, key: str, rate: "RateLimitItem") -> float | None:
        async with self._attempt():
            if await self._limiter.hit(rate, key):
                return None
            return (await self._limiter.get_window_stats(rate, key)).reset_time

    async def use_once(self, nonce: str, seconds: float) -> bool:
        async with self._attempt():
            return bool(await self._redis.set(f"spanway:used:{nonce}", 1, nx=True, ex=max(math.ceil(seconds), 1)))

    async def ready(self) -> bool:
        with contextlib.suppress(_DownError):
            async with self._attempt():
                return bool(await self._redis.ping())
        return False

    async def aclose(self) -> None:
        with contextlib.suppress(Exception):
            await asyncio.wait_for(self._redis.aclose(), PATIENCE)

    @contextlib.asynccontextmanager
    async def _attempt(self) -> AsyncIterator[None]:
        from redis import RedisError

        try:
            async with asyncio.timeout(PATIENCE):
                yield
        except (RedisError, OSError) as error:
            if self._failed_at is None:
                cause = str(error).rstrip(".") or "no answer"
                log.error("Redis is down (%s). Approvals are refused, and each replica limits rates alone.", cause)
            self._failed_at = time.monotonic()
            raise _DownError from error
        if self._failed_at is not None:
            log.warning("Redis is back.")
            self._failed_at = None

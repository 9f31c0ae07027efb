"""The CPU-seconds that other programs take to read a topic."""

import asyncio
import subprocess
import sys
import time
from pathlib import Path

import msgspec
from aiokafka import AIOKafkaConsumer

from benchmarks import baseline
from benchmarks.bench import Bench
from benchmarks.deployment import cpu_seconds

QUIX = "quixstreams==3.28.1"
QUIX_HOME = Path(__file__).parent.parent / ".servers" / "quix"


def quix(bench: Bench, topic: str, count: int) -> dict[str, float]:
    python = QUIX_HOME / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", QUIX_HOME], check=True)
    subprocess.run(
        [python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", QUIX], check=True
    )
    script = Path(__file__).with_name("quix_count.py")
    return {
        "Python": float(subprocess.check_output([python, script, bench.kafka.address, topic, str(count)]))
    }


def event_by_event(bench: Bench, topic: str, count: int) -> dict[str, float]:
    with bench.redis() as redis:
        before = cpu_seconds(redis.pid)
        spent = asyncio.run(baseline.cpu_seconds(bench.kafka.address, topic, redis.url, count))
        return {"Python": spent, "Redis": cpu_seconds(redis.pid) - before}


def bare_loop(bench: Bench, topic: str, count: int, shape: type) -> dict[str, float]:
    """aiokafka's `getmany` and msgspec's decoding into `shape`, and nothing else."""
    decode = msgspec.json.Decoder(shape).decode

    async def read() -> float:
        address, left = bench.kafka.address, count
        async with AIOKafkaConsumer(
            topic, bootstrap_servers=address, auto_offset_reset="earliest"
        ) as consumer:
            began = time.process_time()
            while left > 0:
                for records in (await consumer.getmany(timeout_ms=100)).values():
                    left -= len([decode(record.value) for record in records])
            return time.process_time() - began

    return {"Python": asyncio.run(read())}

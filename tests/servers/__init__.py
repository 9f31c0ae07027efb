"""Real servers on free loopback ports, for the tests, the benchmarks and the chaos run."""

from tests.servers.base import MissingServerError, Server, free_port
from tests.servers.chromium import Chromium
from tests.servers.kafka import Kafka
from tests.servers.prometheus import Prometheus
from tests.servers.redis import Redis
from tests.servers.skip import require

__all__ = ["Chromium", "Kafka", "MissingServerError", "Prometheus", "Redis", "Server", "free_port", "require"]

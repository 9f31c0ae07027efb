"""`make servers`: fetch the servers that are missing, where the machine allows it.

A failure is not fatal. The tests that need the server are then skipped.
"""

import functools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.servers.base import FETCHED, find_program
from tests.servers.chromium import Chromium
from tests.servers.kafka import JARS, Kafka, find_java
from tests.servers.prometheus import Prometheus
from tests.servers.redis import Redis

LOG = FETCHED / "fetch.log"
POM = Path(__file__).with_name("pom.xml")
COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"


def run(*command: str | Path, cwd: str | None = None, **variables: str) -> bool:
    """Whether the command exists and succeeded. Its output goes to the log."""
    with LOG.open("a") as log:
        print("$", *command, file=log, flush=True)
        try:
            subprocess.run(command, cwd=cwd, env=os.environ | variables, stdout=log, stderr=log, check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            print(error, file=log)
            return False
    return True


@functools.cache
def can_use_apt() -> bool:
    if os.geteuid() != 0 or not shutil.which("apt-get"):
        return False
    run("apt-get", "update")  # It fails if any one source does, which need not be ours.
    return True


def apt_install(*packages: str) -> bool:
    command = ["apt-get", "install", "--yes", "--no-install-recommends", *packages]
    return can_use_apt() and run(*command, DEBIAN_FRONTEND="noninteractive")


def apt_unpack(package: str) -> bool:
    """Copy a package's programs into .servers/. Installing it would start a server, now and at each boot."""
    with tempfile.TemporaryDirectory() as scratch:
        if not (can_use_apt() and run("apt-get", "download", package, cwd=scratch)):
            return False
        if not run("dpkg-deb", "--extract", next(Path(scratch).glob("*.deb")), scratch):
            return False
        programs = FETCHED / "debian" / "bin"
        programs.mkdir(parents=True, exist_ok=True)
        for program in Path(scratch, "usr", "bin").iterdir():
            # A link, as redis-server is, points to a program of an installed package.
            source = Path("/usr/bin", program.readlink()) if program.is_symlink() else program
            shutil.copy(source, programs / program.name)
    return True


def conda_install(folder: str, *packages: str) -> bool:
    return run("micromamba", "create", "--yes", "-p", FETCHED / folder, "-c", "conda-forge", *packages)


def fetch_kafka() -> None:
    if not (find_java() and find_program("mvn")):
        apt_install("default-jre-headless", "maven")
    # An older Debian or Ubuntu has too old a Java.
    if not (find_java() and find_program("mvn")):
        conda_install("java", "openjdk>=17", "maven")
    java, maven = find_java(), find_program("mvn")
    if not (java and maven) or Kafka.available():
        return
    # The folder gets its name last, so that an interrupted download never looks complete.
    partial = JARS.with_suffix(".partial")
    # Maven looks for Java in JAVA_HOME and on PATH, and a fetched Java is in neither.
    variables = {"JAVA_HOME": str(Path(java).resolve().parents[1])} if java.startswith(str(FETCHED)) else {}
    if run(maven, "-q", "-B", "-f", POM, COPY_JARS, f"-DoutputDirectory={partial}", **variables):
        partial.rename(JARS)


def fetch_redis() -> None:
    if not (apt_install("redis-tools") and apt_unpack("redis-server")):
        conda_install("redis", "redis-server")


def fetch_prometheus() -> None:
    if not apt_unpack("prometheus"):
        conda_install("prometheus", "prometheus")


def fetch_chromium() -> None:
    apt_install("chromium", "fonts-liberation")


def main() -> None:
    FETCHED.mkdir(exist_ok=True)
    fetchers = {
        Kafka: fetch_kafka,
        Redis: fetch_redis,
        Prometheus: fetch_prometheus,
        Chromium: fetch_chromium,
    }
    for server, fetch in fetchers.items():
        if server.available():
            continue
        print(f"Fetching {server.__name__}", flush=True)
        fetch()
        if not server.available():
            print(f"{server.hint} (what was tried is in .servers/{LOG.name})")


if __name__ == "__main__":
    main()

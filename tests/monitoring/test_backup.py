"""The embedded backup, by the commands that docs/operations.md prints."""

import re
import shutil
import subprocess

from tests.api.stream import EVENTS, cascade
from tests.harness import pipeline
from tests.monitoring.deployed import ROOT

RULE = {"kind": "supercritical"}


async def answers(service):
    await service.send([])
    paths = "/cascades", "/predict/users", "/activity", "/alerts/rules"
    return [await service.get(path) for path in paths], (await service.get("/status"))["counts"]


def run(commands, folder):
    subprocess.run(["sh", "-ec", commands], cwd=folder, check=True)


async def test_a_restored_folder_gives_the_same_answers_and_takes_new_events(tmp_path):
    section = (ROOT / "docs/operations.md").read_text().split("### Embedded")[1].split("###")[0]
    back_up, restore = re.findall(r"```sh\n(.*?)```", section, re.S)
    async with pipeline(data=tmp_path / "ripplecast-data", retrain="none") as service:
        await service.send(EVENTS)
        (await service.http.post("/alerts/rules", json=RULE)).raise_for_status()
        before = await answers(service)
    run(back_up, tmp_path)
    shutil.rmtree(tmp_path / "ripplecast-data")
    run(restore, tmp_path)

    async with pipeline(data=tmp_path / "restored", retrain="none") as service:
        assert await answers(service) == before
        await service.send([*EVENTS, *cascade("later", EVENTS[-1]["time"])])
        assert [each["observed"] for each in (await service.get("/cascades"))["cascades"]] == [8] * 6

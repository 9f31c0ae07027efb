"""The docs agree with the code, and their links lead somewhere."""

import doctest
import re
from pathlib import Path

import pytest
import typer

from ripplecast.settings import Settings
from ripplecast_cli.main import app

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(DOCS.glob("*.md"))], ids=lambda page: page.name)
def test_relative_links_resolve(page):
    broken = []
    for link in re.findall(r"\]\((?![a-z]+:)([^)\s]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def test_the_settings_page_gives_each_setting_its_default_and_its_sentence(monkeypatch):
    monkeypatch.delenv("RIPPLECAST_RETRAIN")
    rows = re.findall(r"^\| `RIPPLECAST_(\w+)` \| `?(.*?)`? ?\| (.*) \|$", prose(DOCS / "settings.md"), re.M)
    assert [(name.lower(), sentence) for name, _, sentence in rows] == [
        (name, field.description) for name, field in Settings.model_fields.items()
    ]
    defaults = {name.lower(): default for name, default, _ in rows if default}
    assert defaults.keys() == Settings().model_dump(exclude_none=True).keys()
    assert Settings(**defaults).model_dump() == Settings().model_dump()


def reference(name):
    """A reference page, with those that hold the routes and commands of one feature."""
    return "".join(page.read_text() for page in DOCS.glob("*.md") if page.stem in (name, "alerts", "desk"))


async def test_the_api_page_names_every_route_parameter_and_field(service):
    schema, page = await service.get("/openapi.json"), reference("api")
    names = {field for each in schema["components"]["schemas"].values() for field in each["properties"]}
    for path, operations in schema["paths"].items():
        for method, operation in operations.items():
            names |= {f"{method.upper()} {path}", *(each["name"] for each in operation.get("parameters", ()))}
    assert {name for name in names if f"`{name}`" not in page} == set()


def commands(group, prefix="ripplecast"):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix} {name}")
        else:
            yield f"{prefix} {name}", command


def test_the_commands_page_names_every_command_and_option():
    page = reference("commands")
    for name, command in commands(typer.main.get_command(app)):
        assert name in page
        options = {option for each in command.params for option in each.opts if option.startswith("--")}
        assert {option for option in options if f"`{option}" not in page} == set()


def test_the_python_example_gives_what_it_shows():
    (example,) = re.findall(r"```pycon\n(.*?)```", (DOCS / "commands.md").read_text(), re.S)
    outcome = doctest.DocTestRunner().run(
        doctest.DocTestParser().get_doctest(example, {}, "commands", None, 0)
    )
    assert outcome.attempted and not outcome.failed


def test_the_user_models_example_runs():
    (example,) = re.findall(r"```python\n(.*?)```", (DOCS / "user-models.md").read_text(), re.S)
    names = {}
    exec(example, names)
    assert names["will_react"].tolist() == [True, False]

import pytest

from blocktag_services.stack.tools import JAVA, find_tool


def fake_java(folder, output):
    folder.mkdir(parents=True)
    program = folder / "java"
    program.write_text(f"#!/bin/sh\necho '{output}'\n")
    program.chmod(0o755)
    return program


@pytest.mark.parametrize(
    ("output", "suitable"),
    [
        ("openjdk 17.0.15 2025-04-15", True),
        ("java 25 LTS", True),
        ("openjdk 11.0.2", False),
        ("", False),
    ],
)
def test_java_on_path_is_used_only_when_new_enough(tmp_path, monkeypatch, output, suitable):
    on_path = fake_java(tmp_path / "path", output)
    cached = fake_java(tmp_path / "tools/java/bin", "openjdk 21")
    (tmp_path / "tools/java/.complete").touch()
    monkeypatch.setenv("PATH", str(on_path.parent))
    assert find_tool(JAVA, tmp_path) == (on_path if suitable else cached)

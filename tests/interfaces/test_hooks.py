"""The pre-commit hooks and the GitHub Action, on the command that MAYCRAWL_BIN names."""

import json
import os
import subprocess
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
EXPECTATIONS = '[[expect]]\nagents = ["Googlebot"]\nallowed = ["/shop/*"]\n'
FILES = [
    ("User-agent: *\nDisallow: /cart\n", True),
    ("User-agent: *\nDisallow: /*?sort=\n", False),
    ("User-agent: *\nDisallow: cart\n", False),
]


def run(command, directory, **env):
    return subprocess.run(
        command, cwd=directory, env=os.environ | env, capture_output=True, text=True
    )


@pytest.mark.parametrize(("robots", "passes"), FILES)
def test_the_action_lints_and_tests(tmp_path, robots, passes):
    (tmp_path / "robots.txt").write_text(robots)
    (tmp_path / "my $(file).toml").write_text(EXPECTATIONS)
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    inputs = {name: spec["default"] for name, spec in action["inputs"].items()}
    inputs |= {"expectations": "my $(file).toml", "sarif": "out.sarif"}
    (step,) = action["runs"]["steps"]
    env = {name: inputs[text.split(".")[1].rstrip(" }")] for name, text in step["env"].items()}
    done = run(["bash", "-e", "-c", step["run"]], tmp_path, GITHUB_ACTION_PATH=str(ROOT), **env)
    assert done.returncode == (0 if passes else 1), done
    assert " unmet" in done.stderr
    assert json.loads((tmp_path / "out.sarif").read_text())["version"] == "2.1.0"


@pytest.mark.parametrize(("robots", "passes"), FILES)
def test_the_hooks_lint_and_test(tmp_path, robots, passes):
    hooks, site = tmp_path / "hooks", tmp_path / "site"
    for directory in [hooks, site]:
        run(["git", "init", directory], tmp_path)
    run(["cp", "-r", ROOT / "hooks", ROOT / ".pre-commit-hooks.yaml", hooks], tmp_path)
    (site / "robots.txt").write_text(robots)
    (site / "robots.toml").write_text(EXPECTATIONS)
    for directory in [hooks, site]:
        run(["git", "add", "."], directory)
    run(["git", "-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-m", "a"], hooks)
    done = run(["pre-commit", "try-repo", hooks], site, PRE_COMMIT_HOME=str(tmp_path / "home"))
    assert (done.stdout.count("Passed"), done.returncode) == ((2, 0) if passes else (1, 1)), done

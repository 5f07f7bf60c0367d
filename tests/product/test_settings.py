import re
from dataclasses import fields

import pytest
from folders import ROOT

from memsvc.config import Settings, find_workspace, load_settings, user_config_path
from memsvc.errors import ConfigError
from memsvc.store.workspace.scaffold import create_workspace


def write_user_config(text):
    user_config_path().parent.mkdir(exist_ok=True)
    user_config_path().write_text(text)


def test_each_layer_overrides_the_one_before(workspace, monkeypatch):
    write_user_config(user := "timezone = 'Asia/Tokyo'\n[workspaces.'/elsewhere']\ntimezone = 'UTC'\n")
    assert load_settings(workspace.root).timezone == "Asia/Tokyo"
    workspace.write("memsvc.toml", "timezone = 'Europe/Oslo'".encode("utf-16"))
    assert load_settings(workspace.root).timezone == "Europe/Oslo"
    write_user_config(f"{user}[workspaces.'{workspace.root}']\ntimezone = 'Africa/Accra'")
    assert load_settings(workspace.root).timezone == "Africa/Accra"
    monkeypatch.setenv("MEMSVC_TIMEZONE", "America/Lima")
    assert load_settings(workspace.root).timezone == "America/Lima"


@pytest.mark.parametrize("key", ["extra_paths", "exclude"])
def test_lists_add_up(workspace, key):
    write_user_config(f"{key} = ['a']")
    workspace.write("memsvc.toml", f"{key} = ['b']")
    assert getattr(load_settings(workspace.root), key) == ("a", "b")


@pytest.mark.parametrize(
    "line",
    ["model = 'x'", "backend = 'st'", "token = 'x'", *(f"extra_paths = ['{p}']" for p in ["..", "~/notes", "link"])],
)
def test_a_workspace_cannot_reach_outside_itself(workspace, tmp_path, line):
    (workspace.root / "link").symlink_to(tmp_path)
    workspace.write("memsvc.toml", line)
    with pytest.raises(ConfigError, match="move it to"):
        load_settings(workspace.root)


def test_the_user_config_is_never_looked_for_in_the_current_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CONFIG_HOME", ".config")
    assert user_config_path() == tmp_path / ".config/memsvc/config.toml"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("time_zone = 'UTC'", "did you mean timezone"),
        ("timezone = 'Asia'", "IANA zone"),
        ("extra_paths = 'notes'", "must be a list"),
        ("extra_paths = ['~no-such-user/notes']", "no-such-user"),
        ("[workspaces.'~no-such-user']", "no-such-user"),
        ("workspaces = 1", "as a table"),
        ("index_dreaming = 'yes'", "true or false"),
        ("half_life_days = nan", "above 0"),
        ("scan_seconds = 0", "above 0"),
        ("date_order = 'ymd'", "dmy, mdy"),
        ("fallback_encoding = 'base64'", "must name an encoding"),
        ("timezone = UTC", "line 1"),
    ],
)
def test_a_wrong_setting_says_what_to_write(workspace, line, message):
    write_user_config(line)
    with pytest.raises(ConfigError, match=message):
        load_settings(workspace.root)


def test_the_workspace_is_the_given_one_then_the_variable_then_the_nearest(workspace, tmp_path, monkeypatch):
    monkeypatch.chdir(workspace.write("src/deep/a.txt", "").parent)
    assert find_workspace() == workspace.root
    monkeypatch.setenv("MEMSVC_WORKSPACE", str(tmp_path))
    assert (find_workspace(), find_workspace(workspace.root)) == (tmp_path, workspace.root)
    with pytest.raises(ConfigError, match="memsvc init"):
        find_workspace(tmp_path / "none")


def test_every_setting_is_documented():
    page = (ROOT / "docs/settings.md").read_text("utf-8")
    assert set(re.findall(r"^\| `([a-z_]+)`", page, re.MULTILINE)) >= {field.name for field in fields(Settings)} - {
        "root",
        "host_models",
    }


def test_a_workspace_named_memory_does_not_make_one_of_the_folder_above(tmp_path, monkeypatch):
    create_workspace(tmp_path / "memory")
    monkeypatch.chdir(tmp_path / "memory" / "memory")
    assert find_workspace() == tmp_path / "memory"
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ConfigError, match="no workspace"):
        find_workspace()

"""A SQLite file under trouble, and Postgres URLs that are refused. tests/python has the servers."""

import asyncio
import os
import sqlite3
import subprocess
import sys
import textwrap
import traceback
from contextlib import closing

import pytest

from cairn_agent import Agent, ConfigurationError, StorageError
from cairn_agent.testing import ScriptedModel

# Root may write anything, unless it gives up the capability.
AS_USER = ["setpriv", "--bounding-set=-dac_override"] if os.getuid() == 0 else []


def agent_on(path, **settings):
    return Agent(path, **ScriptedModel("Hello.").settings, **settings)


async def ask(agent, prompt="Hi.", session="main"):
    return await (await agent.session(session).send(prompt)).text()


def contents(folder):
    return {it.name: it.read_bytes() for it in folder.iterdir() if it.is_file()}


def run_apart(body, path, before=(), **settings):
    """Runs `body` in a process of its own, with `agent` open on `path`. Gives what it prints."""
    program = (
        "import asyncio, os, resource, sys\n"
        "from cairn_agent import Agent, CairnError\n"
        "from cairn_agent.testing import ScriptedModel\n"
        "async def main():\n"
        "  try:\n"
        "    model = ScriptedModel('Hello.')\n"
        f"    async with Agent(sys.argv[1], **model.settings, **{settings}) as agent:\n"
        f"{textwrap.indent(textwrap.dedent(body), ' ' * 8)}\n"
        "  except CairnError as error:\n"
        "    print(type(error).__name__, error)\n"
        "asyncio.run(main())\n"
    )
    command = [*before, sys.executable, "-c", program, path]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


@pytest.mark.parametrize("is_new", [True, False])
async def test_another_writer_delays_a_prompt_and_not_the_loop(tmp_path, is_new):
    path = tmp_path / "a.db"
    async with agent_on(path if not is_new else ":memory:") as earlier:
        await ask(earlier)
    with closing(sqlite3.connect(path, isolation_level=None)) as other:
        other.execute("BEGIN EXCLUSIVE")
        agent = agent_on(path)
        asking = asyncio.create_task(ask(agent))
        # Only this loop can end the other's transaction, so a wait on it would be in vain.
        await asyncio.sleep(0.2)
        assert not asking.done()
        other.execute("COMMIT")
        assert await asking == "Hello."
        await agent.close()


@pytest.mark.parametrize("content", [b"x", b"Not a database.\n" * 100, "DELETE", "WAL"])
async def test_a_file_that_is_not_cairns_is_left_untouched(tmp_path, content):
    path = tmp_path / "theirs"
    if isinstance(content, bytes):
        path.write_bytes(content)
    else:
        with closing(sqlite3.connect(path)) as theirs:
            theirs.executescript(f"PRAGMA journal_mode = {content}; CREATE TABLE notes (text)")
    before = contents(tmp_path)
    with pytest.raises(StorageError, match=r"cannot open .*theirs: .*not a (cairn )?database"):
        await agent_on(path).open()
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["", "file/a.db", "a\0.db", "x" * 300])
async def test_a_path_that_cannot_be_a_file_is_refused(tmp_path, name):
    (tmp_path / "file").touch()
    with pytest.raises(StorageError, match="cannot open"):
        await agent_on(tmp_path / name).open()
    assert list(contents(tmp_path)) == ["file"]


@pytest.mark.parametrize(
    "name", ["写し/دفتر 🪨.db", "it's ?mode=ro&%41#.db", "./file:a", "\udcff.db"]
)
async def test_any_name_gives_one_private_file(tmp_path, monkeypatch, name):
    if sys.platform == "darwin" and "\udcff" in name:
        pytest.skip("its names must be UTF-8")
    monkeypatch.chdir(tmp_path)
    async with agent_on(name) as agent:
        monkeypatch.chdir("/")
        await ask(agent)
    path = tmp_path / name
    assert list(contents(path.parent)) == [path.name]
    assert path.stat().st_mode & 0o777 == 0o600
    async with agent_on(path) as agent:
        assert [it["scope"] for it in await agent.sessions()] == ["main"]


@pytest.mark.slow
@pytest.mark.parametrize("copied", [[""], ["", "-wal"], ["", "-wal", "-shm"]])
@pytest.mark.parametrize("barred", ["folder", "files"])
async def test_a_read_only_database_is_read_and_not_changed(tmp_path, copied, barred):
    folder = tmp_path / "ro ?%41#"
    folder.mkdir()
    async with agent_on(tmp_path / "a.db") as agent:
        await ask(agent, "Remember me.")
        if copied == [""]:
            await agent.close()
        for suffix in copied:
            (folder / f"a.db{suffix}").write_bytes((tmp_path / f"a.db{suffix}").read_bytes())
            is_barred = barred == "files" or len(copied) == 3
            (folder / f"a.db{suffix}").chmod(0o400 if is_barred else 0o600)
    folder.chmod(0o500 if barred == "folder" else 0o700)
    before = contents(folder)
    body = """
        print((await agent.sessions())[0]["title"])
        await agent.session("main").fork("copy")
    """
    printed = run_apart(body, folder / "a.db", AS_USER).splitlines()
    folder.chmod(0o700)
    assert printed[0] == "Remember me."
    assert printed[1].startswith("StorageError") and printed[1].endswith("is read-only")
    assert contents(folder) == before


@pytest.mark.slow
def test_a_prompt_that_does_not_fit_on_the_disk_is_refused_and_later_ones_are_stored(tmp_path):
    body = """
        session = agent.session("main")
        await (await session.send("Before.")).text()
        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, before[1]))
        try:
            await session.send("Long. " * 100_000)
        except CairnError as error:
            print(type(error).__name__)
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
        await (await session.send("After.")).text()
        print([it["parts"][0]["text"] for it in await session.messages() if it["role"] == "user"])
    """
    assert run_apart(body, tmp_path / "a.db") == "StorageError\n['Before.', 'After.']\n"


async def test_the_log_stays_small_when_no_writer_lives_long_or_is_the_last(tmp_path):
    path, largest = tmp_path / "a.db", 0
    async with agent_on(path):
        for number in range(24):
            async with agent_on(path) as agent:
                await ask(agent, f"{number} " * 150_000, session=str(number))
            largest = max(largest, os.stat(f"{path}-wal").st_size)
    assert path.stat().st_size > 8 << 20
    assert largest < 3 << 20


@pytest.mark.slow
def test_a_forked_child_that_exits_leaves_its_parent_the_lock(tmp_path):
    program = """if True:
        import asyncio, os, sys
        from cairn_agent import Agent
        from cairn_agent.testing import ScriptedModel
        loop = asyncio.new_event_loop()
        agent = Agent("a.db", **ScriptedModel("Hello.").settings)
        loop.run_until_complete(loop.run_until_complete(agent.session("a").send("Hi.")).text())
        before = sorted(os.listdir() + os.listdir("a.db-locks"))
        if os.fork() == 0:
            sys.exit()
        os.wait()
        assert len(before) == 5 and sorted(os.listdir() + os.listdir("a.db-locks")) == before
    """
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)


@pytest.mark.parametrize("password", ["se@cret", "se/cret", "cret@", "se%zzcret", "cret%ff"])
async def test_a_malformed_url_is_refused_without_its_password(tmp_path, password):
    url = f"postgresql://shop:{password}@/shop?host={tmp_path}"
    with pytest.raises(ConfigurationError, match="malformed") as raised:
        await agent_on(url).open()
    assert "cret" not in "".join(traceback.format_exception(raised.value))


async def test_a_start_does_not_wait_for_an_absent_server(tmp_path):
    url = f"postgresql://shop:secret@/shop?host={tmp_path}"
    with pytest.raises(StorageError, match="No such file") as raised:
        await agent_on(url).open()
    assert "secret" not in "".join(traceback.format_exception(raised.value))


async def test_a_missing_psycopg_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    monkeypatch.delitem(sys.modules, "cairn_agent._host.postgres", raising=False)
    with pytest.raises(ConfigurationError, match=r"cairn-agent\[postgres\]"):
        await agent_on(f"postgresql:///shop?host={tmp_path}").open()

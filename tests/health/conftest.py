import pytest

from tests.helpers import git, write


@pytest.fixture
def commit(project):
    """Write the files, delete those given as None, and commit. Gives the commit's short hash."""

    def commit(files):
        for name, content in files.items():
            if content is None:
                git(project, "rm", "-rq", name)
            else:
                write(project / name, content)
        git(project, "add", "-A")
        git(project, "commit", "-qm", "change")
        return git(project, "rev-parse", "HEAD")[:7]

    return commit

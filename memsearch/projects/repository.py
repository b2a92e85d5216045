"""Questions that need git itself. Passes and `scan` ask them; a query never does."""

import os
import subprocess

from memsearch.projects.identity import Project, own_git_folder

_UNFINISHED = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


def is_users_own(project: Project) -> bool:
    """A repository with a remote and no commit by the user's git identity is someone else's."""
    if project.trusted or project.remote is None:
        return True
    email, name = (_git(project, "config", f"user.{setting}") for setting in ("email", "name"))
    author = f"<{email}>" if email else f"{name} <" if name else None
    if author is None:
        return False
    return bool(_git(project, "rev-list", "--all", "-1", "--fixed-strings", "-i", f"--author={author}"))


def first_commits(project: Project) -> frozenset[str]:
    """The commits that have no parent. Forks share them, whatever their remotes."""
    return frozenset(_git(project, "rev-list", "--max-parents=0", "HEAD").split() if project.git_folder else ())


def unfinished_operation(project: Project) -> str | None:
    """The merge, rebase or the like that this checkout is in the middle of."""
    folder = own_git_folder(project.root)
    if folder is None:
        return None
    return next((name for marker, name in _UNFINISHED.items() if os.path.exists(os.path.join(folder, marker))), None)


def _git(project: Project, *arguments: str) -> str:
    # Inside a git hook these point at the hook's repository, and would override -C.
    environment = {k: v for k, v in os.environ.items() if k not in ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR")}
    try:
        done = subprocess.run(
            ["git", "-C", project.root, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=environment,
            timeout=60,
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout.decode(errors="replace").strip() if done.returncode == 0 else ""

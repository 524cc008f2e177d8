"""Runs a command, and turns what goes wrong into one message and an exit status."""

import contextlib
import multiprocessing
import os
import sys
import threading
import traceback
from pathlib import Path
from typing import NoReturn

from a3c.cli import actor, check, display, doctor, evaluate, export, learner, plot, serve, sweep, train
from a3c.cli.console.parser import Parser
from a3c.cli.console.terminal import show_notices
from a3c.settings.errors import ConfigError, SweepError
from game.errors import BadStepError, ServerSetupError, UnusableGameError
from trainer.errors import RunInputError, StorageError, TrainingError
from trainer.system.output import print_message

_COMMANDS = {
    "train": train,
    "display": display,
    "evaluate": evaluate,
    "check": check,
    "doctor": doctor,
    "plot": plot,
    "sweep": sweep,
    "export": export,
    "serve": serve,
    "learner": learner,
    "actor": actor,
}
_SELF_EXPLAINING = (BadStepError, FloatingPointError, RunInputError, StorageError, SweepError)


def dispatch(arguments: list[str]) -> int:
    parser = Parser(prog="a3c", description="Threaded A3C: train an agent, watch it, score it.")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, module in _COMMANDS.items():
        module.add_arguments(commands.add_parser(name, help=module.__doc__, description=module.__doc__))
    if not arguments:
        parser.print_help()
        return 0
    show_notices()
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # so that `--env module:Id` finds the user's module, last of all
    try:
        options = parser.parse_args(arguments)
        _COMMANDS[options.command].run(options)
    except KeyboardInterrupt:
        return 0
    except (ConfigError, UnusableGameError, RunInputError, ServerSetupError) as error:
        return _report(error, 2)
    except TrainingError as error:
        if not isinstance(error.__cause__, _SELF_EXPLAINING):
            traceback.print_exception(error.__cause__)
        return _report(error, 1)
    except _SELF_EXPLAINING as error:
        return _report(error, 1)
    return 0


def end_process(status: int) -> NoReturn:
    if not any(thread.name.startswith("actor-") for thread in threading.enumerate()):
        sys.exit(status)
    # A thread is stuck in its environment, and Python's orderly exit could wait for it, or crash.
    for worker in multiprocessing.active_children():
        worker.kill()
    with contextlib.suppress(OSError):
        sys.stdout.flush()
        sys.stderr.flush()
    os._exit(status)


def _report(error: Exception, status: int) -> int:
    print_message(f"error: {error}", sys.stderr)
    return status

"""Work spread over cores or a cluster, with the same results wherever it runs."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Literal, TypeVar

from joblib import Parallel, delayed, parallel_config
from threadpoolctl import threadpool_limits

from inoculum.core.errors import InputError, import_extra
from inoculum.core.options import RunOptions
from inoculum.core.progress import track

Item = TypeVar("Item")
Result = TypeVar("Result")


@contextmanager
def workers(options: RunOptions) -> Iterator[None]:
    """Run the `parallel_map` calls inside on the cores or the cluster that `options` name."""
    if options.jobs is not None and options.jobs < 1:
        raise InputError(f"--jobs is {options.jobs}. Give 1 or more, or leave it out.")
    if not 0 <= options.seed < 2**31:
        raise InputError(f"--seed is {options.seed}. Give a number from 0 to {2**31 - 1}.")
    with ExitStack() as stack:
        stack.enter_context(threadpool_limits(1))
        if options.scheduler:
            distributed = import_extra("distributed", "cluster", "--scheduler")
            try:
                stack.enter_context(distributed.Client(options.scheduler, timeout=10))
            except (OSError, ValueError) as error:
                raise InputError(
                    f"No dask scheduler answers at {options.scheduler}.\n"
                    "Start one with `dask scheduler`, or leave out --scheduler."
                ) from error
            stack.enter_context(parallel_config("dask", n_jobs=-1))
        else:
            stack.enter_context(parallel_config(n_jobs=options.jobs or -1))
        yield


def parallel_map(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    description: str,
    prefer: Literal["processes", "threads"] = "processes",
) -> Iterator[Result]:
    """Yield `function(item)` in order.

    Threads suit work that is mostly spent outside Python, such as reading files. They stay on
    this machine, so a cluster's workers need not see the files.
    """
    local = prefer == "threads"
    run = Parallel(prefer=prefer, require="sharedmem" if local else None, return_as="generator")
    task = _call if local else _on_one_thread
    yield from track(run(delayed(task)(function, item) for item in items), description, len(items))


def _call(function: Callable[[Item], Result], item: Item) -> Result:
    return function(item)


def _on_one_thread(function: Callable[[Item], Result], item: Item) -> Result:
    # Sums round differently for each number of BLAS threads.
    with threadpool_limits(1):
        return function(item)

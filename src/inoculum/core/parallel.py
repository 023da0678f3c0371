"""Work spread over cores or a cluster, with the same results wherever it runs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import partial
from importlib import import_module
from threading import Thread
from typing import Any, Literal, TypeAlias, TypeVar

from inoculum.core.errors import InputError, import_extra
from inoculum.core.options import RunOptions

Item = TypeVar("Item")
Result = TypeVar("Result")
Display: TypeAlias = Callable[[Iterable[Any], str, int], Iterable[Any]]

BYTES_FOR_THREADS, COPIES_IN_A_FIT = 50_000_000, 5

# Progress is shown only if a caller, such as the command line, sets a display.
display: ContextVar[Display | None] = ContextVar("display", default=None)
# joblib forgets a configured n_jobs when it turns to threads. A worker thread starts with the
# default again, so work inside it is not spread a second time.
_threads: ContextVar[int] = ContextVar("threads", default=1)
_on_own_cores: ContextVar[bool] = ContextVar("on_own_cores", default=False)


def track(items: Iterable[Item], description: str, total: int) -> Iterable[Item]:
    show = display.get()
    return show(items, description, total) if show else items


@contextmanager
def workers(options: RunOptions) -> Iterator[None]:
    """Run the `parallel_map` calls inside on the cores or the cluster that `options` name."""
    from joblib import cpu_count, parallel_config
    from threadpoolctl import threadpool_limits

    with ExitStack() as stack:
        stack.enter_context(threadpool_limits(1))
        stack.callback(_threads.reset, _threads.set(options.jobs or cpu_count()))
        if options.scheduler:
            distributed = import_extra("distributed", "cluster", "`--scheduler`")
            try:
                stack.enter_context(distributed.Client(options.scheduler, timeout=10))
            except (OSError, ValueError) as error:
                raise InputError(
                    f"No dask scheduler answers at {options.scheduler}.\n"
                    "Start one with `dask scheduler`, or leave out `--scheduler`."
                ) from error
            stack.enter_context(parallel_config("dask", n_jobs=-1))
        else:
            stack.enter_context(parallel_config(n_jobs=options.jobs or -1))
            stack.callback(_on_own_cores.reset, _on_own_cores.set(True))
        yield


def threads_for(data: Any) -> int:
    """How many fits to a large array the memory holds at once; 0 where processes suit better.

    Such fits are spent outside Python, and threads share the array.
    """
    from psutil import virtual_memory

    size = getattr(data, "nbytes", 0)
    if size < BYTES_FOR_THREADS or not _on_own_cores.get():
        return 0
    return max(1, virtual_memory().available // (COPIES_IN_A_FIT * size))


def start_workers(module: str, jobs: int | None) -> None:
    """Have the worker processes import `module` now, while this one imports it and reads."""
    from joblib import Parallel, delayed, effective_n_jobs

    if (count := effective_n_jobs(jobs or -1)) > 1:
        imports = [delayed(import_module)(module)] * count
        Thread(target=Parallel(count), args=[imports]).start()


def parallel_map(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    description: str,
    prefer: Literal["processes", "threads"] = "processes",
    most_at_once: int | None = None,
) -> Iterator[Result]:
    """Yield `function(item)` in order.

    Threads suit work that is mostly spent outside Python, such as reading files. They stay on
    this machine, so a cluster's workers need not see the files. `most_at_once` bounds their
    number, for work that needs much memory.
    """
    from joblib import Parallel, delayed

    if prefer == "threads":
        count = min(_threads.get(), most_at_once or len(items), len(items))
        run = Parallel(max(count, 1), "threading", return_as="generator")
    else:
        run, function = Parallel(return_as="generator"), partial(_on_one_thread, function)
    yield from track(run(delayed(function)(item) for item in items), description, len(items))


def map_if_long(
    function: Callable[[Item], Result], items: Sequence[Item], description: str, is_long: bool
) -> Iterable[Result]:
    """For work that is mostly Python, which threads slow down: in processes, if it repays them."""
    if is_long and len(items) > 1:
        return parallel_map(function, items, description)
    return track(map(function, items), description, len(items))


def _on_one_thread(function: Callable[[Item], Result], item: Item) -> Result:
    from threadpoolctl import threadpool_limits

    # Sums round differently for each number of BLAS threads.
    with threadpool_limits(1):
        return function(item)

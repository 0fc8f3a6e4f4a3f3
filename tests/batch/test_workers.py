from contextlib import closing
from itertools import count, islice

from processing._support.workers import in_threads


def test_threads_keep_the_order_and_take_few_items_ahead():
    items = count()
    with closing(in_threads(str, islice(items, 100_000), 2)) as results:
        assert list(islice(results, 3)) == ["0", "1", "2"]
    assert next(items) < 1000

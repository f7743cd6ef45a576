import asyncio

import pytest

from app.errors import UnavailableError
from app.prediction.batching import Batcher


def test_what_arrives_during_a_batch_forms_the_next_and_each_gets_its_own_outcome():
    batches = []

    async def scenario():
        gate = asyncio.Event()

        async def process(items):
            batches.append(items)
            await gate.wait()
            return [ValueError(item) if item < 0 else item * 10 for item in items]

        batcher = Batcher(process, capacity=3)
        waiting = [batcher.submit(1)]
        await asyncio.sleep(0)
        waiting += [batcher.submit(item) for item in (2, -3, 4)]
        with pytest.raises(UnavailableError):
            batcher.submit(5)
        waiting.pop(1).cancel()
        gate.set()
        return await asyncio.gather(*waiting, return_exceptions=True)

    first, failed, last = asyncio.run(scenario())
    assert batches == [[1], [2, -3, 4]]
    assert (first, type(failed), last) == (10, ValueError, 40)


def test_a_batch_that_fails_whole_does_not_stop_the_next():
    async def process(items):
        return [1 / item for item in items]

    async def scenario():
        batcher = Batcher(process, capacity=10)
        with pytest.raises(ZeroDivisionError):
            await batcher.submit(0)
        return await batcher.submit(4)

    assert asyncio.run(scenario()) == 0.25

import asyncio

from blocktag_services.trainer.schedule import Schedule


async def test_a_burst_causes_one_refit_and_then_only_the_timer_wakes():
    schedule = Schedule(quiet=0.02, longest_wait=60, interval=0.5)
    for _ in range(5):
        schedule.note_change()
    await schedule.settle()
    assert await schedule.wake() is True


async def test_a_trickle_cannot_put_a_refit_off_for_ever():
    schedule = Schedule(quiet=3600, longest_wait=0.1, interval=3600)
    schedule.note_change()
    assert await schedule.wake() is False
    settling = asyncio.create_task(schedule.settle())
    async with asyncio.timeout(30):
        while not settling.done():
            schedule.note_change()
            await asyncio.sleep(0.01)

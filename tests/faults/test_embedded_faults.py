"""Uploads while `blocktag serve` is killed and its disk refuses every write."""

import asyncio
import signal
from random import Random

import psutil
import pytest

from tests.deployments import Deployment
from tests.faults.verdict import SEED, TRACKS, assert_nothing_was_lost, bounded_memory
from tests.faults.workload import Workload, recording


async def restart(deployment, client, how):
    process = deployment.processes["serve"]
    assert await asyncio.to_thread(process.stop, how) == (0 if how == signal.SIGTERM else -how)
    process.start()


async def fill_disk(deployment, client, _):
    """A file size limit of 0 fails every write, as a full disk does, and needs no root."""
    process = psutil.Process(deployment.processes["serve"].pid)
    limits = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (0, limits[1]))
    refusal = await client.post("/v1/tracks", content=recording(0))
    assert (refusal.status_code, "retry-after" in refusal.headers) == (503, True)
    await asyncio.sleep(3)
    assert (await client.get("/readyz")).status_code == 503
    assert (await client.get("/v1/tracks")).status_code == 200
    process.rlimit(psutil.RLIMIT_FSIZE, limits)


@pytest.mark.timeout(900 + 3 * TRACKS)
async def test_every_accepted_track_is_tagged_as_if_nothing_had_happened(tmp_path):
    random, deployment = Random(SEED), Deployment(tmp_path, resend_after_seconds=20)
    kinds = [(restart, signal.SIGKILL)] * 2 + [(restart, signal.SIGTERM)]
    kinds += [(fill_disk, None)] * hasattr(psutil, "RLIMIT_FSIZE")
    plan = [fault for _ in range(-(-TRACKS // 200)) for fault in random.sample(kinds, len(kinds))]
    share = -(-TRACKS // len(plan))
    async with deployment.running() as client, bounded_memory(deployment):
        workload = Workload(client, SEED)
        for fault, how in plan:
            async with asyncio.TaskGroup() as both:
                both.create_task(workload.use(share, share / 12))
                await asyncio.sleep(random.uniform(0.2, 0.8) * share / 12)
                await fault(deployment, client, how)
            await deployment.until_ready(client)
        await workload.use(20, 1)
        await assert_nothing_was_lost(deployment, workload)
        print(f"{len(plan)} faults")

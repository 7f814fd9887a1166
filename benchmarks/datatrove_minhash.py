"""datatrove's MinHash with its defaults, from a folder of shards to another.

python -m benchmarks.datatrove_minhash SHARDS KEPT LANGUAGE WORKERS
"""

import os
import sys
import tempfile


def main(shards: str, kept: str, language: str, workers: int) -> None:
    from datatrove.executor import LocalPipelineExecutor
    from datatrove.pipeline.dedup import minhash
    from datatrove.pipeline.readers import JsonlReader
    from datatrove.pipeline.writers import JsonlWriter

    files, config = len(os.listdir(shards)), minhash.MinhashConfig()
    with tempfile.TemporaryDirectory() as work:
        signatures, buckets, removed = (f"{work}/{name}" for name in ("signed", "buckets", "gone"))
        sign = minhash.MinhashDedupSignature(signatures, config, language)
        stages = [
            ([JsonlReader(shards), sign], files),
            ([minhash.MinhashDedupBuckets(signatures, buckets, config=config)], config.num_buckets),
            ([minhash.MinhashDedupCluster(buckets, removed, config)], 1),
            ([JsonlReader(shards), minhash.MinhashDedupFilter(removed), JsonlWriter(kept)], files),
        ]
        for number, (steps, tasks) in enumerate(stages):
            logs = f"{work}/logs-{number}"
            LocalPipelineExecutor(steps, tasks, min(workers, tasks), logging_dir=logs).run()


if __name__ == "__main__":
    main(*sys.argv[1:4], int(sys.argv[4]))

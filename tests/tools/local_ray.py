"""A Ray cluster on this machine that contacts nothing beyond the loopback interface."""

import contextlib
import os
import sys
import tempfile
from pathlib import Path
from unittest import mock

from feedline._core.cache_folder import cache_root


@contextlib.contextmanager
def local_ray():
    assert "ray" not in sys.modules, "Ray reads these settings as it is imported"
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        # Without this file Ray asks cloud metadata services where it is, even with statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        settings = {
            "HOME": home,
            "USERPROFILE": home,
            "FEEDLINE_CACHE_DIR": str(cache_root()),
            # On Linux too, this makes the node's address 127.0.0.1, found without a probe.
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_DATA_USAGE_DISABLED": "1",
            "RAY_memory_monitor_refresh_ms": "0",  # other programs' memory must not kill actors
        }
        with mock.patch.dict(os.environ, settings):
            import ray

            ray.init(
                "local",
                num_cpus=4,
                num_gpus=0,
                resources={"TPU": 0},  # finding one would also ask a metadata service
                object_store_memory=100 << 20,
                include_dashboard=False,
                _node_ip_address="127.0.0.1",
                _temp_dir=home,
            )
            try:
                yield ray
            finally:
                ray.shutdown()

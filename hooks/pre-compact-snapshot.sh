#!/bin/sh
# RunEcho wrapper. `ai-governor install --apply` fills in the folder and undoes any other change.
bin_dir=@BIN_DIR@
exec "$bin_dir/ai-governor" hook pre-compact-snapshot

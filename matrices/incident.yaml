# After a move from 3.0.12 to 5.0.4, the nightly validation on a group of servers took about 8 times as long.
# This lab explained why. On Windows, 5.0.4 read 8 KB per disk request, and 3.0.12 read 56 to 79 KB.
# Linux builds do not have this fault.
#
# The original lab had these runs. This matrix runs each operation on every engine.
#   gfix -v -full       3.0.12 (R1, R6), 5.0.4 (R2, R9), 5.0.4 with 4 workers (R10)
#   gfix -mend          5.0.4 (R3)
#   online validation   5.0.4 (R4)
#   gbak -b -g          3.0.12 (R7), 5.0.4 (R8)
name: incident
engines:
  - 3.0.12
  - 5.0.4
  - { name: "5.0.4, 4 workers", version: 5.0.4, workers: 4, baseline: 5.0.4 }
  # Two remedies that you can try:
  # - { name: "5.0.4, 16K pages", version: 5.0.4, page_size: 16384, baseline: 5.0.4 }
  # - { name: prefetch, kit: Firebird-6.0.0.1234-0-abc1234-windows-x64.zip, baseline: 5.0.4 }
config:
  DefaultDbCachePages: 128K
  FileSystemCacheThreshold: 100M
  ServerMode: Super
databases:
  # The real database had 62.5 GB, in one ODS 12 file and one ODS 13 file: `files: [o-ods12.fdb, o-ods13.fdb]`.
  # A smaller one is just as cold, because fblab evicts it from the OS cache.
  - name: O
    generate: { size: 4GB, seed: 1 }
    page_size: 8192
    page_buffers: 131072
operations: [validate, mend, online-validate, backup]
cache: cold
rounds: auto

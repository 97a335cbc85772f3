# The lab that explained why a fleet's nightly validation took about 8 times as long after a move from 3.0.12 to 5.0.4.
# On Windows, 5.0.4 read 8 KB per disk request where 3.0.12 read 56 to 79. Linux builds do not have the fault.
#
# Its runs were: gfix -v -full on 3.0.12 (R1, R6), on 5.0.4 (R2, R9) and with 4 workers (R10); gfix -mend (R3) and
# online validation (R4) on 5.0.4; gbak -b -g on 3.0.12 (R7) and 5.0.4 (R8). This matrix runs each on every engine.
name: incident
engines:
  - 3.0.12
  - 5.0.4
  - { name: "5.0.4, 4 workers", version: 5.0.4, workers: 4, baseline: 5.0.4 }
  # The two follow-ups:
  # - { name: "5.0.4, 16K pages", version: 5.0.4, page_size: 16384, baseline: 5.0.4 }
  # - { name: prefetch, kit: Firebird-6.0.0.1234-0-abc1234-windows-x64.zip, baseline: 5.0.4 }
config:
  DefaultDbCachePages: 128K
  FileSystemCacheThreshold: 100M
  ServerMode: Super
databases:
  # The original was 62.5 GB, as one ODS 12 and one ODS 13 file: `files: [o-ods12.fdb, o-ods13.fdb]`.
  # Eviction makes a smaller one just as cold.
  - name: O
    generate: { size: 4GB, seed: 1 }
    page_size: 8192
    page_buffers: 131072
operations: [validate, mend, online-validate, backup]
cache: cold
rounds: 3

# Run this with `fblab run matrix.yaml`. Add --dry-run to see the plan and the disk space first.
# Paths are relative to this file. Write Windows paths in single quotes or none.
name: upgrade-check

# The first engine is the baseline; each other one is compared with it.
# Official kits are downloaded into kits/ when they are not there yet.
engines:
  - 3.0.14
  - 5.0.4
  # - { name: "5.0.4, 4 workers", version: 5.0.4, workers: 4, baseline: 5.0.4 }
  # - { name: "5.0.4, 16K pages", version: 5.0.4, page_size: 16384 }
  # - { name: snapshot, kit: kits/Firebird-6.0.0.1234-0-abc1234-windows-x64.zip }

databases:
  - name: synthetic
    generate: { size: 256MB, seed: 1 }
  # Your own data gives the better answer. The file is only read; engines work on copies.
  # - name: orders
  #   source: D:\backups\orders.fbk

# Production's settings. Its paths and network keys are left out.
# config_file: C:\Program Files\Firebird\Firebird_3_0\firebird.conf
# config:
#   DefaultDbCachePages: 128K
#   FileSystemCacheThreshold: 100M

operations: [validate, online-validate, backup, sweep]
cache: cold   # or warm, or [cold, warm]
# Each comparison is measured until it is decided, or until the budget ends. A number gives that many rounds.
rounds: auto
# budget: 8h   # The default is one hour, or six rounds if they take longer.
# timeout: 2h

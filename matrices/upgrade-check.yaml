# A template. Copy it, fill in the three marked lines, and run it on the OS and the kind of disk that production has:
#   fblab run upgrade-check.yaml --work D:\scratch --dry-run
name: upgrade-check
engines:
  - 3.0.12                     # 1. the release in production
  - 5.0                        # the newest 5.0.x that fblab knows
  - { name: "5.0, 4 workers", version: 5.0, workers: 4 }
config_file: firebird.conf     # 2. production's file, or a copy of it
databases:
  - name: production
    source: production.fbk     # 3. last night's backup; it is only read
operations: [validate, online-validate, backup, sweep]
cache: cold                    # add warm if the database fits in RAM and stays there
rounds: auto
timeout: 4h

# Compares the newest snapshot with a release that never changes.
name: nightly
engines:
  - 5.0.4
  - name: snapshot
    kit: snapshots/*   # the newest archive in that folder; you can also give a URL
databases:
  - name: synthetic
    generate: { size: 1GB, seed: 1 }
operations: [validate, online-validate, backup, sweep]
rounds: auto
timeout: 1h

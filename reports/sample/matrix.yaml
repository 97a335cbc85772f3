# Three Firebird versions on a generated database, in about three minutes.
# The fourth engine bypasses the OS file cache. On any OS, that looks like lost read-ahead:
# it reads about 8 KB per disk request, and the others read hundreds of KB.
name: quickstart
engines:
  - 3.0.14
  - 4.0.7
  - 5.0.4
  - name: 5.0.4 (no cache)
    version: 5.0.4
    baseline: 5.0.4
    config: { FileSystemCacheThreshold: 0 }
databases:
  - name: synthetic
    generate: { size: 64MB, seed: 1 }
operations: [validate, online-validate, backup, sweep]
cache: cold
rounds: auto
budget: 3m
fetch: [wheel, official]

# Three Firebird versions on a generated database, in about three minutes.
# The fourth engine bypasses the OS file cache, which gives the signature of lost read-ahead on any OS:
# about 8 KB per disk read, against hundreds for the others.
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
    generate: { size: 128MB, seed: 1 }
operations: [validate, online-validate, backup, sweep]
cache: cold
rounds: 5
fetch: [wheel, official]

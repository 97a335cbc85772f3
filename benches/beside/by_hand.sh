#!/usr/bin/env bash
# The lab that a careful engineer would write: restore and age per engine, then hyperfine with
# a fresh, evicted copy.
# Usage: by_hand.sh BACKUP TOOLS ROOT...
# It works in the current folder, and leaves hyperfine's times in N.json.
set -euo pipefail
backup=$1
tools=$2
shift 2
export ISC_USER=SYSDBA
number=0
for root in "$@"; do
  number=$((number + 1))
  export FIREBIRD=$root FIREBIRD_LOCK=$root/lock LD_LIBRARY_PATH=$root/lib
  master=$PWD/master-$number.fdb
  copy=$PWD/copy.fdb
  service="$tools/fbsvcmgr service_mgr"
  # Through the service, so that each engine's own gbak does the work, as with an official kit.
  $service action_restore bkp_file "$backup" dbname "$master"
  "$tools/gfix" -housekeeping 0 "$master"
  for table in customers orders order_lines documents; do
    echo "set term ^; execute block as declare k char(8) character set octets;
      declare n integer = 0; declare x integer; begin
      for select rdb\$db_key from $table into :k do begin n = n + 1;
        if (mod(n, 10) = 0) then
          select 1 from $table where rdb\$db_key = :k with lock into :x;
      end end^ commit^ set term ;^"
  done | "$tools/isql-fb" -q -bail "$master"
  hyperfine --shell=none --runs 3 --style none --export-json "$number.json" \
    --prepare "sh -c 'cp $master $copy && sync && vmtouch -qe $copy'" \
    "$tools/gfix -v -full $copy" \
    "$service action_validate dbname $copy" \
    "$service action_backup bkp_no_garbage_collect dbname $copy bkp_file $PWD/out.fbk" \
    "$tools/gfix -sweep $copy"
done

@echo off
rem One night: measure, look for a change point, and free the space of old labs. It works in its own folder, with fblab.exe
rem there or on the PATH. Task Scheduler keeps no output, so that goes to nightly.log.
cd /d "%~dp0"

fblab run nightly.yaml --fail-on slower --allow-undecided > nightly.log 2>&1
set lab=%errorlevel%
fblab history --fail-on slower --allow-undecided >> nightly.log 2>&1
set history=%errorlevel%
fblab clean --older-than 30d --keep-journals --keep-copies >> nightly.log 2>&1

if not %lab%==0 exit /b %lab%
exit /b %history%

@echo off
rem Runs the command, with testsieve or else without. The words come quoted, and end with the command.
rem Expanded late, the command is read as code by the inner cmd alone.
setlocal EnableDelayedExpansion
rem Only the build writes this file, so it tells a failed build from a failed wrapper.
set "TESTSIEVE_STARTED=!TEMP!\testsieve-%TESTSIEVE_JENKINS_ID%"
testsieve !TESTSIEVE_JENKINS_WORDS!
set "TESTSIEVE_STATUS=%ERRORLEVEL%"
if not exist "!TESTSIEVE_STARTED!" goto unrecorded
del /f /q "!TESTSIEVE_STARTED!"
exit /b %TESTSIEVE_STATUS%

:unrecorded
echo testsieve did not run the build, so it runs unrecorded and all its tests will run
cmd /S /C "!TESTSIEVE_JENKINS_COMMAND!"
exit /b %ERRORLEVEL%

@echo off
rem Runs a program. Its words come quoted, and its output goes to the file if one is named.
rem Tests log their environment now and then, and Jenkins masks no archived file.
if not "%TESTSIEVE_JENKINS_PROGRAM%"=="testsieve" set "TESTSIEVE_TOKEN="
rem Text that is expanded late is not read as code.
setlocal EnableDelayedExpansion
if defined TESTSIEVE_JENKINS_FILE goto capture
%TESTSIEVE_JENKINS_PROGRAM% !TESTSIEVE_JENKINS_WORDS!
exit /b %ERRORLEVEL%

:capture
%TESTSIEVE_JENKINS_PROGRAM% !TESTSIEVE_JENKINS_WORDS! >"!TESTSIEVE_JENKINS_FILE!"
exit /b %ERRORLEVEL%

@echo off
rem Removes a file if it is there, but never what a folder holds.
setlocal EnableDelayedExpansion
if exist "!TESTSIEVE_JENKINS_FILE!\*" exit /b 1
if exist "!TESTSIEVE_JENKINS_FILE!" del /f /q "!TESTSIEVE_JENKINS_FILE!"
if exist "!TESTSIEVE_JENKINS_FILE!" exit /b 1
exit /b 0

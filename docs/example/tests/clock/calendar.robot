*** Settings ***
Resource            ../resources/clock.resource
Test Template       Date After Days Should Be
Test Teardown       Power Off


*** Test Cases ***                  DAYS        DATE
Starts At The Epoch                 0           2000-01-01
Has A Leap Day                      59          2000-02-29
Turns The Year                      366         2001-01-01
Skips The Leap Day Of 2100          36584       2100-03-01

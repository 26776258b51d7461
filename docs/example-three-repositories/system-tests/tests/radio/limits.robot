*** Settings ***
Library     ../libraries/Board.py    ${PRODUCT}


*** Test Cases ***
Stays In The Band
    ${band} =    Read Status    modem    band
    Should Be Equal    ${band}    868

Stays Within The Power Limit
    ${dbm} =    Read Status    modem    power
    Should Be True    ${dbm} <= 27

*** Settings ***
Library     ../libraries/Board.py    ${PRODUCT}


*** Test Cases ***
Knows Its Product
    ${name} =    Read Status    application    product
    Should Be Equal    ${name}    ${PRODUCT}

Runs On Mains
    [Tags]    mains
    ${supply} =    Read Status    application    supply
    Should Be Equal    ${supply}    mains

Runs On A Battery
    [Tags]    battery
    ${supply} =    Read Status    application    supply
    Should Be Equal    ${supply}    battery

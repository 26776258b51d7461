#include "console.h"

#define NODE_COUNT 255

/* Zero: no route. */
static unsigned char next_hop[NODE_COUNT];

static bool is_node(long address)
{
    return address > 0 && address < NODE_COUNT;
}

COMMAND(learn)
{
    long node_and_hop[2];

    if (!console_numbers(arguments, node_and_hop, 2))
        return;
    if (!is_node(node_and_hop[0]) || !is_node(node_and_hop[1])) {
        console_error("bad address");
        return;
    }
    next_hop[node_and_hop[0]] = node_and_hop[1];
    console_ok("learnt");
}

COMMAND(route)
{
    long node;

    if (!console_numbers(arguments, &node, 1))
        return;
    if (is_node(node) && next_hop[node])
        console_ok("via %d", next_hop[node]);
    else
        console_error("no route");
}

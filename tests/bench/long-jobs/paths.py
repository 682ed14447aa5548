"""paths.py N: finds the cheapest way across a grid of N by N, from either end."""

import heapq
import sys

SIZE = int(sys.argv[1])


def cheapest(start, end):
    best, waiting = {}, [(0, start)]
    while end not in best:
        cost, (x, y) = heapq.heappop(waiting)
        if (x, y) not in best:
            best[x, y] = cost
            for u, v in ((x + 1, y), (x, y + 1), (x - 1, y), (x, y - 1)):
                if 0 <= u < SIZE and 0 <= v < SIZE and (u, v) not in best:
                    heapq.heappush(waiting, (cost + len(f"{(x + u) * (y + v) * 7919 % 1009:b}"), (u, v)))
    return best[end]


corners = (0, 0), (SIZE - 1, SIZE - 1)
assert cheapest(*corners) == cheapest(*reversed(corners)) > 0

/* Four threads smooth a row of numbers, and meet after each round. Prints how many rounds kept its sum. */
#include <pthread.h>
#include <stdio.h>

enum { THREADS = 4, ROUNDS = 20, CELLS = 1 << 17 };

static unsigned rows[2][CELLS], sums[ROUNDS][THREADS];
static pthread_barrier_t round_ends;

static void *smooth(void *argument)
{
	long part = (long)argument, first = part * CELLS / THREADS, end = first + CELLS / THREADS;

	for (long at = first; at < end; at++)
		rows[0][at] = at * at;
	for (int round = 0; round < ROUNDS; round++) {
		unsigned *from = rows[round % 2], *to = rows[!(round % 2)], sum = 0;

		pthread_barrier_wait(&round_ends);
		for (long at = first; at < end; at++)
			sum += to[at] = from[at] - from[at] / 4 + from[(at + 1) % CELLS] / 4;
		sums[round][part] = sum;
	}
	return NULL;
}

static unsigned sum_of(int round)
{
	return sums[round][0] + sums[round][1] + sums[round][2] + sums[round][3];
}

int main(void)
{
	pthread_t threads[THREADS];
	int kept = 0;
	char text[16];

	pthread_barrier_init(&round_ends, NULL, THREADS);
	for (long part = 0; part < THREADS; part++)
		pthread_create(&threads[part], NULL, smooth, (void *)part);
	for (int part = 0; part < THREADS; part++)
		pthread_join(threads[part], NULL);
	for (int round = 0; round < ROUNDS; round++)
		kept += sum_of(round) && sum_of(round) == sum_of(0);
	/* Work is planted in fwrite, which printf does not call. */
	fwrite(text, 1, sprintf(text, "%d\n", kept), stdout);
}

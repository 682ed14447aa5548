/* pinlab-resume SECONDS SEED: gives a restored guest the host's time, and random numbers of its own. */
#include <err.h>
#include <fcntl.h>
#include <linux/random.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	struct timespec now = { 0 };
	int pool;

	if (argc != 3)
		errx(2, "usage: pinlab-resume SECONDS SEED");
	now.tv_sec = atoll(argv[1]);
	if (clock_settime(CLOCK_REALTIME, &now))
		err(1, "setting the clock");
	pool = open("/dev/urandom", O_WRONLY);
	if (pool < 0 || write(pool, argv[2], strlen(argv[2])) < 0 || ioctl(pool, RNDRESEEDCRNG))
		err(1, "reseeding");
	return 0;
}

/* SPDX-License-Identifier: MIT */
/* The modelled machine's disk: a Crucial T500 under ext4. docs/reference/time.org has the source of each figure. */
#ifndef SSD_H
#define SSD_H

/* Nanoseconds. A commit is a flush together with the file system's journal. */
#define SSD_FLUSH 447000
#define SSD_COMMIT 891000
#define SSD_WRITE 23000
#define SSD_READ 50000
/* Bytes in a microsecond. */
#define SSD_WRITE_RATE 6410
#define SSD_READ_RATE 6750

#endif

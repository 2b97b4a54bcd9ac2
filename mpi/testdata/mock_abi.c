// A one-rank library with the standard MPI ABI. Like MPICH 4.2 and later, it
// disconnects from the launcher in an atexit handler.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { COMM_WORLD = 0x101, BYTE = 0x247, THREAD_FUNNELED = 1024 };

static void disconnect(void) { (void)!write(1, "disconnected\n", 13); }

int MPI_Abi_get_version(int *major, int *minor) { *major = 1, *minor = 0; return 0; }
int MPI_Init_thread(int *argc, char ***argv, int required, int *provided) {
	*provided = required;
	return required != THREAD_FUNNELED || atexit(disconnect);
}
int MPI_Finalize(void) { return 0; }
int MPI_Comm_rank(intptr_t comm, int *rank) { *rank = 0; return comm != COMM_WORLD; }
int MPI_Comm_size(intptr_t comm, int *size) { *size = 1; return comm != COMM_WORLD; }

int MPI_Iallgather(void *send, int count, intptr_t type, void *receive) {
	memcpy(receive, send, count);
	return type != BYTE;
}
int MPI_Test(void *request, int *done) { *done = 1; return 0; }

int MPI_Ibcast(void) { return 1; }
int MPI_Ialltoall(void) { return 1; }

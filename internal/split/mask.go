package split

// PartitionCount is the number of partitions of a fit's rows.
const PartitionCount = 10

// PartitionMask is a set of partitions: bit i selects partition i.
type PartitionMask uint16

// AllPartitions selects every row.
const AllPartitions PartitionMask = 1<<PartitionCount - 1

// Subset selects rows by partition and by hash.
type Subset struct {
	Partitions PartitionMask
	// SubsampleFactor keeps the rows whose key is a multiple of it. Zero keeps all.
	SubsampleFactor uint64
}

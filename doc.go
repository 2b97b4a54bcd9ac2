// Package molf turns a table into a small, accurate neural network.
//
//	t, err := table.ReadFile("runs.csv")
//	model, summary, err := molf.Fit(ctx, molf.Dataset{Table: t, Targets: []string{"y"}}, molf.Options{})
//	err = model.Predict(out, in)
//
// The zero [Options] choose the size, the regularization and the method. A
// [Model] holds the encoding of the columns, so it takes raw values
// and gives raw results. [CrossValidate] estimates the error on new rows, and
// [Compare] runs training methods from the same initial networks.
//
// The package never prints, keeps no global state and does not change its
// caller's slices. The same table, options and seed give the same model on any
// number of threads.
package molf

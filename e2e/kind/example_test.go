//go:build e2e

package kind_test

import (
	"context"
	"fmt"
	"log"

	storagev1 "k8s.io/api/storage/v1"
	"sigs.k8s.io/e2e-framework/pkg/envconf"
	"sigs.k8s.io/e2e-framework/pkg/envfuncs"

	"github.com/relapse-project/relapse/e2e/kind"
)

// A suite gives the same functions to its environment's Setup and Finish.
func Example() {
	config := envconf.New()
	create := envfuncs.CreateClusterWithOpts(kind.NewProvider(), "shop", kind.WithImage("kindest/node:v1.34.3"))
	ctx, err := create(context.Background(), config)
	if err != nil {
		log.Fatal(err)
	}
	var class storagev1.StorageClass
	err = config.Client().Resources().Get(ctx, "standard", "", &class)
	fmt.Println(class.Name, err)
	_, err = envfuncs.DestroyCluster("shop")(ctx, config)
	fmt.Println(err)
	// Output:
	// standard <nil>
	// <nil>
}

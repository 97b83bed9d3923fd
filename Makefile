BIN := node_modules/.bin
# npm writes this last, so it dates a finished install.
INSTALLED := node_modules/.package-lock.json
# "make test KUBERNETES=1.29" takes that version of the control plane from conda-forge.
export ALDENTE_TEST_KUBERNETES ?= $(KUBERNETES)

.PHONY: help test unit lint build generate soak traffic bench demo demo-ui screenshot cluster-up cluster-down
.NOTPARALLEL:

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-13s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

test: lint build ## Lint, build, and run all the tests (KUBERNETES=1.29 for another version)
	$(BIN)/vitest run

unit: $(INSTALLED) ## Run the quick tests, which need no cluster, no build and no outside program
	$(BIN)/vitest run --project unit --maxWorkers 2

lint: $(INSTALLED) ## Check formatting, lint rules, types and the direction of imports
	$(BIN)/biome ci
	$(BIN)/tsc
	$(BIN)/tsc --project src/ui/page
	$(BIN)/tsx tools/check-layers.ts

build: $(INSTALLED) ## Bundle the CLI and the library into dist/
	npm run build

generate: $(INSTALLED) ## Make the JSON Schemas, the config reference and deploy/manifests again
	$(BIN)/tsx tools/generate/main.ts

soak: build ## Run the model test on 500 random sequences (SEED=2 for others, FROM=1 TO=100 for a part, ONLY=123 for one)
	MODEL_FROM=$(or $(ONLY),$(FROM),1) MODEL_TO=$(or $(ONLY),$(TO),500) $(BIN)/vitest run test/e2e/model.test.ts --reporter verbose

traffic: build ## Count the requests that fail during edits, beside Helm and kubectl (ONLY=name-port TOOL=aldente for a part)
	@GOGC=400 $(BIN)/tsx tools/traffic/main.ts

bench: build ## Measure at 1,000 and 10,000 instances, beside kubectl and a bare client (ONLY=idle for a part)
	@$(BIN)/tsx bench/main.ts $(ONLY)

demo: build ## Deploy the examples to a throwaway local control plane
	@$(BIN)/tsx tools/demo.ts

demo-ui: build ## Show the web page of a lively fleet on a throwaway control plane, until Ctrl-C
	@$(BIN)/tsx tools/demo-ui/main.ts

screenshot: build ## Take the README's picture of that page again
	@$(BIN)/tsx tools/demo-ui/screenshot.ts

cluster-up: $(INSTALLED) ## Start a local control plane to play with, and print its KUBECONFIG
	@$(BIN)/tsx tools/cluster/main.ts up

cluster-down: $(INSTALLED) ## Stop it and remove its files
	@$(BIN)/tsx tools/cluster/main.ts down

$(INSTALLED): package-lock.json
	@npm ci --include=dev --ignore-scripts --no-audit --no-fund >&2
	@touch $@

description: The shop that customers see
deploy_group: prod.everything

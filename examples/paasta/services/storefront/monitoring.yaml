team: storefront

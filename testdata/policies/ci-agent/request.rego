package guardexec.request

deny contains {"rule": "ci.secrets", "reason": "the review agent gets no secrets"} if input.request.secretRefs != []

# What the tour sends through the gateway, and the answer to it.
en:
  request: "Answer this customer: “Please send my invoice again. My CPF is {cpf} and my e-mail is {email}”"
  answer: >-
    Of course. The invoice for CPF {cpf} is on its way to {email}.


    (Simulated answer. What the model was given starts with “{cpf_seen}” and “{email_seen}”.)
pt:
  request: "Responda a esta cliente: “Por favor, reenviem minha fatura. Meu CPF é {cpf} e meu e-mail é {email}”"
  answer: >-
    Claro. A fatura do CPF {cpf} já foi enviada para {email}.


    (Resposta simulada. O que o modelo recebeu começa com “{cpf_seen}” e “{email_seen}”.)

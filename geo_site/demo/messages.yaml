# The parts of the tour's sheet. Each topic's messages name it, which is how the simulated models label them.
en:
  file: customer-messages-fictional.csv
  column: Message
  openings: ["", "Hello.", "Good morning.", "Hi there.", "This is urgent.", "Sorry to bother you.", "Me again."]
  closings: ["", "Thanks.", "Can you help?", "Please call me.", "I am waiting.", "Best wishes.", "What now?"]
  topics:
    invoice:
      - The invoice for order {order} has the wrong address.
      - I never got an invoice for order {order}.
      - Why does invoice {order} show the tax twice?
      - Our accountant needs a copy of the last invoice.
    delivery:
      - The delivery of order {order} is a week late.
      - Can the delivery of order {order} go to my office?
      - Nobody was home for the delivery of order {order}.
      - Is there a delivery on Saturdays?
    refund:
      - Order {order} came broken, and I want a refund.
      - The refund for order {order} has not reached my card.
      - I sent order {order} back and got only half of the refund.
      - How long does a refund take?
    password:
      - I forgot my password, and cannot see order {order}.
      - The link to reset the password of account {order} has expired.
      - Account {order} refuses my new password.
      - How do I change my password?
pt:
  file: mensagens-de-clientes-ficticias.csv
  column: Mensagem
  openings: ["", "Olá.", "Bom dia.", "Oi, pessoal.", "É urgente.", "Desculpem o incômodo.", "Sou eu de novo."]
  closings: ["", "Obrigada.", "Podem ajudar?", "Liguem para mim.", "Fico no aguardo.", "Abraços.", "E agora?"]
  topics:
    fatura:
      - A fatura do pedido {order} veio com o endereço errado.
      - Não recebi a fatura do pedido {order}.
      - Por que a fatura {order} cobra o imposto duas vezes?
      - Nosso contador precisa de uma cópia da última fatura.
    entrega:
      - A entrega do pedido {order} está uma semana atrasada.
      - A entrega do pedido {order} pode ser no meu escritório?
      - Não havia ninguém em casa na entrega do pedido {order}.
      - Vocês fazem entrega aos sábados?
    reembolso:
      - O pedido {order} chegou quebrado e quero o reembolso.
      - O reembolso do pedido {order} não caiu no meu cartão.
      - Devolvi o pedido {order} e só recebi metade do reembolso.
      - Quanto tempo leva um reembolso?
    senha:
      - Esqueci minha senha e não consigo ver o pedido {order}.
      - O link para redefinir a senha da conta {order} expirou.
      - A conta {order} recusa minha nova senha.
      - Como troco minha senha?
